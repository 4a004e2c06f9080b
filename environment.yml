# An install that needs no compiler: hnswlib, which has no wheels, comes from conda-forge. In a checkout:
#     micromamba create -f environment.yml && micromamba activate facetrack
name: facetrack
channels: [conda-forge]
dependencies:
  - python>=3.11
  - hnswlib>=0.8,<0.9
  - pip
  - pip: ["."]
