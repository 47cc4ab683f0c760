CREATE TABLE IF NOT EXISTS orders (
  id       INTEGER PRIMARY KEY,
  lines    TEXT NOT NULL, -- as JSON, so that the version covers them
  address  TEXT NOT NULL,
  note     TEXT NOT NULL DEFAULT '',
  status   TEXT NOT NULL DEFAULT 'new' CHECK (status IN ('new', 'approved', 'rejected', 'shipped')),
  shipper  TEXT NOT NULL DEFAULT '',
  version  INTEGER NOT NULL DEFAULT 1 -- every write raises it
);

INSERT OR IGNORE INTO orders (id, lines, address, status) VALUES
  (1001, '[["lamp", "1"], ["candle", "12"], ["board", "1"]]', '12 Sample Street, Northfield', 'new'),
  (1002, '[["apron", "3"], ["bowl", "6"]]',                   '48 Example Road, Eastbrook',   'new'),
  (1003, '[["teapot", "1"]]',                                 '7 Placeholder Lane, Westmere', 'new'),
  (1004, '[["blanket", "2"], ["lamp", "1"]]',                 '301 Specimen Avenue, Southby', 'new'),
  (1005, '[["bowl", "6"]]',                                   '9 Sample Street, Northfield',  'approved'),
  (1006, '[["board", "1"]]',                                  '22 Example Road, Eastbrook',   'approved'),
  (1007, '[["can", "1"], ["apron", "1"]]',                    '5 Placeholder Lane, Westmere', 'approved'),
  (1008, '[["candle", "12"]]',                                '77 Specimen Avenue, Southby',  'shipped');
