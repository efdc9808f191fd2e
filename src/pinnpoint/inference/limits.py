"""Every limit that can change a status, with the reason for it."""

# The numerics.
GAIN_LEFT = 1.0  # in χ², by one more step. Less would move the answer by under a standard error
TRUST_REGION = 0.1  # of each unknown's size: as far as the linear model of that step is believed
EXACT = 1e-12  # a cost below which only rounding is left. A misfit as large as the signal costs one
NETWORK_DEFECT = 0.075  # the equations' residual, against their terms, up to which networks count as a solution
NETWORK_DRIFT = 0.1  # the networks' own relative error in an answer that has converged
NETWORK_DRIFT_WHEN_SPENT = 0.03  # the same where it was the budget that ended the training
NETWORK_GAIN = 0.05  # of the data's cost, in a stage: less is the scatter between two draws of points
WEAK_DEFECT = 0.02  # of the largest term: what a sum over a grid that resolves the field may leave of the equations
UNRESOLVED_CHANGE = 0.5  # the share of the change between snapshots that may be blamed on unresolved derivatives
SOLVE_ERROR = 1e-2  # where no tolerance is given. A corner or a jump may put the aim out of reach
CLAMP = 1e-4  # of its range: how far the argument of a root may dip below zero, as when a tank runs dry

# The equations.
FALSE_ALARMS = 0.005  # the share of right equations with independent noise that one check may fail, at the very most
RESOLUTION = 1e-3  # of the spread: a smaller misfit is that of rounded constants, or of the scheme that made the data
FEWEST_LEFT = 4  # degrees of freedom. With fewer, noise cannot be told from misfit
FEW = 10  # observations that say little about their noise
WELL_ABOVE = 2.0  # times a noise level that was found by smoothing, which is good to some tens of percent
ABOVE_STATED = 1.2  # times a stated standard deviation, which is seldom known better
POOR = 0.5  # of the spread: with more misfit, the equations leave over a quarter of the variance
POOR_WHEN_FEW = 0.85  # the same where a few values have to show it
COEFFICIENT_CHANGE = 0.025  # in a region. Two regions that differ by 10% each lie about 5% from the mean
NEGLIGIBLE_TERM = 2e-3  # of the largest term: a smaller imbalance is that of the quadrature
IMBALANCE = 0.03  # of the largest term, in a region, where no one term explains it

# The noise.
FALSE_FEATURE = 0.005  # the share of fits to plain noise in which any one feature, such as correlation, is found
FALSE_SHARING = 0.05  # the same for what replicates share. They usually do, and it hardly moves the answer
ERRATIC = 0.45  # the scatter of the logarithms of stated errors. That of four replicates' is 0.48, and of five 0.40
FALSE_OUTLIERS = 0.003  # the share of them that lose a row
FALSE_MODERATION = 0.02  # the share of fits with right stated errors in which those are moderated, at the very most
NO_NOISE = 1e-6  # of the spread: less has no structure worth finding
NETWORK_MISS = 0.2  # of the spread: what networks may miss by at a single point of a front
PLAUSIBLE = 3.84  # in χ²: how much worse than the best a form of the noise may fit, and not be ruled out
MOST_OUTLIERS = 0.2  # of the observations. More are misfit
RUN_BY_CHANCE = 1e-3  # how many runs of some length scattered outliers must be expected to form, for one to be theirs
STUCK = 0.01  # the chance below which readings at an extreme are too many to be stand-ins for missing values
EXACT_READING = 0.5  # standard deviations. Equal readings that are all so near the fit are exact, and not stuck
FEWEST_STRETCHES = 5.0  # independent ones. Noise that remembers longer is a drift, which cannot be told from misfit
FEWEST_CORRELATED = 40  # observations, in which correlated noise can be told from misfit
SMOOTH_MISFIT = 3.0  # in χ²: how much better than correlated noise a smooth misfit may fit, with one more parameter
SAME_COURSE = 0.25  # of the spread: how far apart the solutions of experiments may be that count as replicates

# The unknowns.
ORDER_OF_MAGNITUDE = 20.0  # the ratio of an interval's ends up to which a constant's size is known
BETTER_OPTIMUM = 0.5  # in χ²: a gain that restarts the fit
RESTARTS = 3
