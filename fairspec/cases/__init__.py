"""`cases`: the rows behind a finding, for a review of files. It is the only output that holds rows."""
