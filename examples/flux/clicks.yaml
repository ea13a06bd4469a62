# Joins the views of an advert with its clicks in the same minute. From the repository's root:
#
#     pip install -r examples/multilang/requirements.txt
#     eyewall run examples/flux/clicks.yaml --filter examples/flux/dev.properties
name: clicks

config:
  topology.max.spout.pending: 1000

components:
  - id: window
    className: org.apache.storm.topology.base.BaseWindowedBolt$Duration
    constructorArgs: [${window.seconds}, SECONDS]

spouts:
  - id: views
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs:
      - [python3, records.py, views.jsonl]
      - [time, view, page]
  - id: clicks
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs:
      - [python3, records.py, clicks.jsonl]
      - [time, view, advert]

bolts:
  - id: clicked
    className: org.apache.storm.bolt.JoinBolt
    constructorArgs: [SOURCE, views, view]
    configMethods:
      - { name: leftJoin, args: [clicks, view, views] }
      - { name: select, args: ["view, page, advert"] }
      - { name: withTumblingWindow, args: [ref: window] }
      - { name: withTimestampField, args: [time] }
    parallelism: ${join.tasks}
  - id: report
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs:
      - [python3, report.py]

streams:
  - { from: views, to: clicked, grouping: { type: FIELDS, args: [view] } }
  - { from: clicks, to: clicked, grouping: { type: FIELDS, args: [view] } }
  - { from: clicked, to: report, grouping: { type: SHUFFLE } }
