version: 2
exposures:
  - name: morning_dashboard
    type: dashboard
    owner: {name: analytics}
    depends_on: ["ref('report_daily')"]
