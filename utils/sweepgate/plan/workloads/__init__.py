"""The kinds of traffic that a curve is measured under. Each is a module behind `protocol.Workload`."""
