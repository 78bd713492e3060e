"""FairPFN: a transformer that reads a table as context and predicts fair outcomes.

`prior` draws synthetic tables, `channels` describes their cells, and `training` teaches the `network`.
`estimator` turns a user's table into `contexts`, and `prediction` runs the shipped weights on them.
"""
