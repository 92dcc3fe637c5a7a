"""The automatic judge: can a classifier tell a candidate's movement from a reference's?"""
