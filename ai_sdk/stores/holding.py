"""Until the cluster imports it from `locks`."""

from ai_sdk.stores.locks import busy as busy
