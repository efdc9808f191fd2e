from pinnpoint.cli.app import app

app(prog_name="pinnpoint")
