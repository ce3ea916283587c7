"""A study's data over its life: the manifest, archives and withdrawals."""
