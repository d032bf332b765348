"""The sizes past which input is refused. docs/limits.md lists them."""

POLICY_BYTES = 256_000
POLICY_FILES = 100
IMPORT_DEPTH = 16
NESTING = 32
NUMBER_LENGTH = 40
GROUPS = 10_000
LABELS = 100
COMBINATIONS = 1_000_000  # distinct combinations of the values that a policy reads
PER_VALUES = 2_000  # findings of one rule and grouping
GIVEN_GROUPS = 300  # under `given`, where every pair has its own weights
INFERRED_GROUPS = 20  # given by probabilities: every pair has its own sum
REGRESSION_GROUPS = 100  # under `adjusting for`, where each has sums of its own
REGRESSION_COLUMNS = 3_000  # numbers and categories
SUBGROUPS = 1_000_000  # conjunctions in one search
TABLE_CELLS = 20_000_000  # groups × outcomes × predictions in one finding
REPAIR_GROUPS = 5_000
REPAIR_CELLS = 200_000  # groups × labels × labels in one repair
ALTERNATIVE_ROWS = 10_000_000  # held in memory
SEEN_BINS = 1_500  # of all the columns in `sees` together
REPAIR_BYTES = 64_000_000
REGION_LABELS = 3  # one for each axis
REGION_GROUPS = 8  # one for each colour
