"""What plugins build on. With `fairspec.hooks` and `fairspec.diagnostics`, this is their whole API.

    criteria        Criterion, Measurement: what every criterion is and returns
    rates           RateGap, RateRatio, RateLevel: a criterion from one declared rate
    tables          Counts, Totals: all that a criterion sees of the data
    expected        Expected: a repair's counts as Pyomo expressions, for criteria to constrain
    backend         Backend, Solver: linear programs
    postprocessor   PostProcessor: how a repair is found
    tilting         Mixture: what a repair is, and how it decides
    wording         numbers as reports word them

`criteria` and `rates` load nothing heavy, so that a policy can be validated quickly.
"""
