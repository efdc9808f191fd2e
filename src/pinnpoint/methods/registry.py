"""Every method by its name, the cheapest first. Each is imported only when the plan turns to it."""

METHODS = {
    "integration": "shooting.method:Integration",
    "shooting": "shooting.method:Shooting",
    "lines": "shooting.method:MethodOfLines",
    "splines": "splines:Splines",
    "stations": "gridded.stations:KrigedStations",
    "weak": "gridded.weak:WeakMethod",
    "pinn": "collocation.method:Collocating",
    "fbpinn": "collocation.method:Collocating",
    "xpinn": "collocation.method:Collocating",
}
