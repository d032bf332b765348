"""A policy and counts -> findings: brackets, evidence, waivers and verdicts."""
