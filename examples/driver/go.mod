module example.com/journal

go 1.26.8

require devk v0.0.0

replace devk => ../..
