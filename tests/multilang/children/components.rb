# Spouts and a bolt on Storm's Ruby adapter. The first argument names the one to run.
require "storm"

class Lines < Storm::Spout
  def open(_conf, _context)
    @sent = @acked = 0
  end

  def ack(_id)
    @acked += 1
  end

  def nextTuple
    exit!(0) if @acked == 300
    emit(["über the storm"], id: @sent += 1) if @sent < 300
  end
end

class Broken < Storm::Spout
  def nextTuple
    raise "no such queue"
  end
end

class Split < Storm::Bolt
  def process(line)
    line.values[0].split.each { |word| emit([word], anchor: line) }
    ack(line)
  end
end

Object.const_get(ARGV[0]).new.run
