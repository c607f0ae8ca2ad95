"""What all types share: values, the type protocol, joins, iteration, and the emitter."""
