<?php

declare(strict_types=1);

namespace Sluicegate;

/**
 * One of a limiter's rules, with its defaults filled in.
 *
 * @phpstan-type RuleFields array{
 *     text: string,
 *     algorithm: string,
 *     count: int,
 *     period: int,
 *     limit: int,
 *     burst: int,
 *     queue: int,
 *     stepped: bool,
 *     align: string|null,
 *     anchor: string|null,
 *     block: int,
 *     block_max: int,
 * }
 */
final class Rule
{
    /** The rule as it was written, with single spaces. */
    public readonly string $text;
    /** How it counts, such as `sliding_log`. */
    public readonly string $algorithm;
    /** The cost allowed in each period. */
    public readonly int $count;
    /** The period, in seconds. */
    public readonly float $period;
    /** Its capacity: the count, or `burst + queue` for a bucket. */
    public readonly int $limit;
    /** A bucket's burst; 0 for other algorithms. */
    public readonly int $burst;
    /** A bucket's queue; 0 for other algorithms. */
    public readonly int $queue;
    /** Whether it has `refill=step`. */
    public readonly bool $stepped;
    /** The time zone of `align=`. */
    public readonly ?string $align;
    /** The time of `from=` on that zone's clocks, such as `2030-01-31T00:00:00`. */
    public readonly ?string $anchor;
    /** The seconds for which a refusal blocks the key; 0 for no block. */
    public readonly float $block;
    /** The seconds up to which repeated blocks double; 0 if they don't. */
    public readonly float $blockMax;

    /**
     * @internal It comes from Limiter::rules().
     * @param RuleFields $fields
     */
    public function __construct(array $fields)
    {
        $this->text = $fields['text'];
        $this->algorithm = $fields['algorithm'];
        $this->count = $fields['count'];
        $this->period = $fields['period'] / 1e6;
        $this->limit = $fields['limit'];
        $this->burst = $fields['burst'];
        $this->queue = $fields['queue'];
        $this->stepped = $fields['stepped'];
        $this->align = $fields['align'];
        $this->anchor = $fields['anchor'];
        $this->block = $fields['block'] / 1e6;
        $this->blockMax = $fields['block_max'] / 1e6;
    }
}
