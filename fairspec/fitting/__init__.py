"""Finding a repair: calibration, margins, the solve, and figures on held-out rows."""
