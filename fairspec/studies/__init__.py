"""Jobs that ask the fit and the judge many times: a sweep of limits, a search for alternatives, and regions."""
