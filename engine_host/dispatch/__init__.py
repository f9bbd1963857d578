"""Clocks, the Dispatcher, the asyncio pump and what watches over them."""
