"""Mark the exercise notebooks and lab reports that students hand in.

`pipeline` lists the steps. `collection` and `selection` find the submissions, `autograder` runs them, and
`assignment` gives each to a student. `gradebook` is the store, and `revisions` exports and imports its sheet.
"""
