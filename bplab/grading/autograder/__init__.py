"""Run a student's exercise notebook in confinement, and mark its code.

`marking` decides when each answer is judged, `session` runs the cells in a `worker`, `process` starts and
limits that worker, and `confinement` keeps it from the teacher's files.
"""

from bplab.grading.autograder.marking import Autograder, AutogradeResult
from bplab.grading.autograder.process import Limits

__all__ = ["AutogradeResult", "Autograder", "Limits"]
