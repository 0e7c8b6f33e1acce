"""What the ping pong models should give, in the order in which they run their tournaments.

The strengths are posterior means, from four million NumPy draws for each tournament. The ratings
were collected by Gerstenberg and Goodman (2012), "Ping Pong in Church", from 30 people, and
published with probmods.org. They are the means of each person's z-scored ratings.
"""

ERROR = 0.005
"""A bound on the standard error of each strength."""

# The games, A's strength, and people's rating of it.
TOURNAMENTS = [
    ("A>B A>B A>B", 11.726, 0.858),
    ("B>A B>A B>A", 8.161, -0.931),
    ("A>B B>C B>D", 12.309, 0.871),
    ("B>A C>B D>B", 7.66, -0.784),
    ("A>B C>B D>B", 10.977, 0.092),
    ("B>A B>C B>D", 9.0, -0.418),
    ("A>B A>C A>D", 12.906, 1.37),
    ("B>A C>A D>A", 6.961, -1.189),
    ("AB>CD AB>EF AB>GH", 12.061, 0.812),
    ("CD>AB EF>AB GH>AB", 7.839, -0.752),
    ("AB>EF AC>EG AD>EH", 12.077, 1.005),
    ("EF>AB EG>AC EH>AD", 7.861, -0.871),
    ("AB>EF EF>BC EF>BD", 12.142, 0.785),
    ("EF>AB BC>EF BD>EF", 7.9, -0.873),
    ("AB>EF BC>EF BD>EF", 10.576, 0.291),
    ("EF>AB EF>BC EF>BD", 9.388, -0.454),
    ("AB>EF AC>GH AD>IJ", 12.498, 1.07),
    ("EF>AB GH>AC IJ>AD", 7.438, -0.92),
    ("AB>CD AC>BD AD>BC", 13.148, 1.186),
    ("CD>AB BD>AC BC>AD", 6.867, -1.149),
]

# The games, who was lazy in which, and A's strength before and after the commentator says so.
REMARKS = [
    ("A>B A>B A>B", "B", 2, 11.726, 11.694),
    ("B>A B>A B>A", "A", 2, 8.161, 8.237),
    ("A>B B>C B>D", "B", 1, 12.309, 10.696),
    ("B>A C>B D>B", "A", 1, 7.66, 9.42),
    ("A>B C>B D>B", "B", 1, 10.977, 10.247),
    ("B>A B>C B>D", "A", 1, 9.0, 9.903),
    ("A>B A>C A>D", "C", 2, 12.906, 12.396),
    ("B>A C>A D>A", "A", 2, 6.961, 7.49),
    ("A>B B>C D>E", "E", 3, 11.995, 11.996),
    ("B>A C>B E>D", "D", 3, 8.024, 8.026),
]
