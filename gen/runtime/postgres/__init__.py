"""The store that keeps runs in Postgres. No other part of the runtime imports psycopg."""
