package peers.jet;

record View(long timeMs, Long campaign) {}
