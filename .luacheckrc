std = 'lua51'
read_globals = {'redis', 'cjson', 'KEYS', 'ARGV', 'run', 'use', 'loaded', 'LIVENESS', 'LONGEST_PAUSE', 'HISTORY_AGE', 'HISTORY_ROOM'}
max_line_length = 130
