# `validate` and `check` take a folder, because a change to one file affects every policy that imports it.
- id: fairspec-validate
  name: fairspec validate
  description: Find the mistakes in fairness policies, with no data.
  language: python
  entry: fairspec validate
  args: [.]
  pass_filenames: false
  files: (?i)\.fair$

- id: fairspec-fmt
  name: fairspec fmt
  description: Lay out fairness policies.
  language: python
  entry: fairspec fmt
  files: (?i)\.fair$

- id: fairspec-check
  name: fairspec check
  description: Judge each policy's data. It runs on every commit, as the data may have changed.
  language: python
  entry: fairspec check
  args: [.]
  pass_filenames: false
  always_run: true
