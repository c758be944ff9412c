"""A proxy that makes Iceberg's REST fixture answer as Gravitino 1.3 does, and injects faults."""
