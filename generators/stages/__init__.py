"""The plan, and the stages that carry it out: simulate, render, compose and film."""
