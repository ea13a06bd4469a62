// A spout and a bolt on Storm's JavaScript adapter. The first argument names the one to run.
const storm = require("storm");

class Lines extends storm.Spout {
  sent = 0;
  acked = 0;

  activate(done) {
    done();
  }

  ack(id, done) {
    this.acked += 1;
    done();
  }

  nextTuple(done) {
    if (this.acked === 300) process.exit(0);
    if (this.sent === 300) return done();
    this.emit({ tuple: ["über the storm"], id: this.sent++ }, () => done());
  }
}

class Split extends storm.BasicBolt {
  initialize(conf, context, done) {
    setTimeout(done, 50);
  }

  process(line, done) {
    const emit = (word) =>
      new Promise((sent) => this.emit({ tuple: [word], anchorTupleId: line.id }, sent));
    Promise.all(line.values[0].split(" ").map(emit)).then(() => done());
  }
}

new { Lines, Split }[process.argv[2]]().run();
