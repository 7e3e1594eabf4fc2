from vedette.cli.main import run

run()
