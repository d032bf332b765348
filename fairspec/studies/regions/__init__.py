"""The TPRs that each group can reach, and those that the repair chooses: the pictures of the TPR parity paper.

polytopes    convex sets of TPRs, and their intersection
record       the result, and its table
finding      a fit, and the region of each of its groups
panels       axes to draw on, for two labels and for three
drawing      the result as a picture
"""
