from sweepgate.cli.main import main

raise SystemExit(main())
