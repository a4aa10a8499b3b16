"""Mark the notebooks that students hand in.

`pipeline` lists the steps. `collection` finds the files, `submission` reads one, `session` runs its cells in
a confined `worker`, `marking` judges the answers outside it, and `gradebook` and `pages` write the results.
"""
