"""Run a student's exercise notebook in confinement, and mark its code.

`marking` decides when each answer is judged, `session` runs the cells in a `worker`, `process` starts and
limits that worker, and `confinement` keeps it from the teacher's files.
"""
