from tests.stores.conftest import dsn, durable_store, postgres, store  # noqa: F401
