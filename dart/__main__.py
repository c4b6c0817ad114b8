from dart.cli.main import main

raise SystemExit(main())
