image: notes:dev
host: notes.test
