version: "2"
sql:
  - engine: sqlite
    schema: ../../base/store/migrations
    queries: queries.sql
    gen:
      go:
        package: db
        out: internal/db
        omit_unused_structs: true
        omit_sqlc_version: true
