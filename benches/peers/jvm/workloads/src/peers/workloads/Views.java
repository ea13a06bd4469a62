package peers.workloads;

import java.util.Arrays;
import java.util.Map;
import java.util.UUID;

/** A cursor over one source's views. It filters and looks up as it reads, as every side's source does. */
public final class Views {
    private static final int POOL_LENGTH = 1 << 15;
    private static final long EVENTS_PER_MS = 64;

    private final AdEvent[] pool = new AdEvent[POOL_LENGTH];
    private final Map<UUID, Long> campaigns = AdEvent.campaignsByAd();
    private final long events;
    private long nextIndex;
    private long timeMs;
    private long windowEndMs = EventTime.START_MS + AdWindows.WINDOW_MS;
    private Long campaign;

    Views(int source, long events) {
        Arrays.setAll(pool, index -> AdEvent.generate((long) source * POOL_LENGTH + index));
        this.events = events;
    }

    /** Moves to the next view, if there is one. */
    public boolean advance() {
        for (long index = nextIndex; index < events; index++) {
            var event = pool[(int) index & (POOL_LENGTH - 1)];
            // The names are interned, and equals would compare the characters of those that differ.
            if (event.eventType() == AdEvent.VIEW) {
                timeMs = EventTime.timeMs(index, EVENTS_PER_MS);
                campaign = campaigns.get(event.adId());
                nextIndex = index + 1;
                return true;
            }
        }
        return false;
    }

    public long timeMs() {
        return timeMs;
    }

    /** Already boxed, so that emitting it allocates nothing. */
    public Long campaign() {
        return campaign;
    }

    /** True once for each window, when {@link #timeMs} is worth sending as a watermark. */
    public boolean takeWatermark() {
        if (timeMs < windowEndMs) {
            return false;
        }
        windowEndMs = EventTime.windowStart(timeMs, AdWindows.WINDOW_MS) + AdWindows.WINDOW_MS;
        return true;
    }
}
