# conda env create -f environment.yml && conda activate bplab
# The list of dependencies is pyproject.toml's.
name: bplab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip>=25.1
  - pip:
      - --editable .[export]
