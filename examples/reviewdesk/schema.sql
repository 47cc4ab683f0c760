CREATE TABLE IF NOT EXISTS orders (
  id       INTEGER PRIMARY KEY,
  items    TEXT NOT NULL,
  cents    INTEGER NOT NULL,
  address  TEXT NOT NULL,
  note     TEXT NOT NULL DEFAULT '',
  status   TEXT NOT NULL DEFAULT 'new' CHECK (status IN ('new', 'approved', 'rejected', 'shipped')),
  shipper  TEXT NOT NULL DEFAULT '',
  version  INTEGER NOT NULL DEFAULT 1 -- every write raises it
);

INSERT OR IGNORE INTO orders (id, items, cents, address, status) VALUES
  (1001, 'Walnut desk lamp',        8900, '12 Sample Street, Northfield',  'new'),
  (1002, 'Linen apron × 3',         7350, '48 Example Road, Eastbrook',    'new'),
  (1003, 'Cast-iron teapot',        6400, '7 Placeholder Lane, Westmere',  'new'),
  (1004, 'Wool blanket × 2',       23800, '301 Specimen Avenue, Southby',  'new'),
  (1005, 'Stoneware bowls, set of 6', 5400, '9 Sample Street, Northfield', 'approved'),
  (1006, 'Oak cutting board',       4200, '22 Example Road, Eastbrook',    'approved'),
  (1007, 'Copper watering can',     3800, '5 Placeholder Lane, Westmere',  'approved'),
  (1008, 'Beeswax candles × 12',    3000, '77 Specimen Avenue, Southby',   'shipped');
