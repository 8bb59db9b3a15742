nodeLinker: pnp
