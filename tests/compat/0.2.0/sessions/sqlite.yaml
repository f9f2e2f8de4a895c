# SQLite's time in terms of its own layers. The first label with a matching prefix wins.
#   sudo plumbline record -c configs/sqlite.yaml -- sqlite3 test.db '.read load.sql'
name: sqlite
labels:
  - name: Parsing
    prefixes: [sqlite3RunParser, sqlite3Parser, sqlite3GetToken]
  - name: Planning
    prefixes: [sqlite3Select, sqlite3Where, sqlite3Insert, sqlite3Update, sqlite3DeleteFrom]
  - name: Commit
    prefixes: [vdbeCommit, sqlite3BtreeCommit, sqlite3PagerCommit, sqlite3WalFrames]
  - name: Sorting
    prefixes: [sqlite3VdbeSorter, vdbeSorter]
  - name: B-tree
    prefixes: [sqlite3Btree]
  - name: Executing
    prefixes: [sqlite3VdbeExec]
output: ["{name}.json.gz"]
