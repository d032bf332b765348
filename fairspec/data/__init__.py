"""Files and frames -> counts, totals and blocks of scores. Only this layer sees a table engine."""
