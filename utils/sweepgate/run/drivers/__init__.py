"""Who starts a job's server and who measures it. Each driver is a module behind `protocol.Driver`."""

from sweepgate.plan.jobs import DriverName, Job
from sweepgate.run.drivers.hosted import HostedDriver
from sweepgate.run.drivers.launcher import LauncherDriver
from sweepgate.run.drivers.protocol import Driver
from sweepgate.run.drivers.recipe import RecipeDriver
from sweepgate.run.drivers.script import ScriptDriver
from sweepgate.run.drivers.sweepgate import SweepgateDriver

_DRIVERS: dict[DriverName, Driver] = {
    "sweepgate": SweepgateDriver(),
    "hosted": HostedDriver(),
    "recipe": RecipeDriver(),
    "script": ScriptDriver(),
    "launcher": LauncherDriver(),
}


def driver_of(job: Job) -> Driver:
    return _DRIVERS[job.driver]


def driver_name(job: Job) -> DriverName:
    """Only to be recorded. What differs between drivers is asked of `driver_of`."""
    return job.driver
