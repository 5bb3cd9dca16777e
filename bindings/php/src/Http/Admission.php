<?php

declare(strict_types=1);

namespace Sluicegate\Http;

use FFI;
use FFI\CData;
use Sluicegate\Decision;
use Sluicegate\InFlightLimiter;
use Sluicegate\Internal\Argument;
use Sluicegate\Internal\Call;
use Sluicegate\Internal\Handle;
use Sluicegate\Internal\HeaderLines;
use Sluicegate\Internal\Library;

/**
 * What is to become of a request, and what it holds. Collecting it releases that, as does the script's end.
 *
 * @internal
 */
final class Admission
{
    /** The one header that adds to the response's own. */
    public const EXPOSE_HEADERS = 'Access-Control-Expose-Headers';

    /** Of the rate limits, if the request has any and no in-flight limit refused it. */
    public readonly ?Decision $decision;
    /** @var array<string, string> To send, refused or not. */
    public readonly array $headers;
    public readonly ?Refusal $refusal;
    /** Whether it must be kept until the body is sent. */
    public readonly bool $holdsSlots;

    /** @var list<self> */
    private static array $kept = [];

    /** @var CData<CData> */
    private readonly CData $admissions;
    private readonly Handle $owner;
    private bool $isSettled = false;

    /** @param \Closure|null $counts The middleware's `count`, if that is a function. */
    public function __construct(
        Handle $gate,
        RequestInfo $info,
        private readonly RequestState $state,
        private readonly ?\Closure $counts,
    ) {
        $ffi = Library::ffi();
        $decision = $ffi->new('sluicegate_decision');
        $decision->size = FFI::sizeof($decision);
        // The second is for the end of a delay.
        $this->admissions = $admissions = $ffi->new('sluicegate_admission[2]');
        [$raw, $later] = [$admissions[0], $admissions[1]];
        $raw->size = $later->size = FFI::sizeof($raw);
        $raw->decision = FFI::addr($decision);
        $later->decision = FFI::addr($decision);

        // As in PendingLease, the place where the pass and the texts will be has its owner before anything is asked.
        $isLetIn = false;
        $this->owner = Handle::ofOurOwn(static function () use ($ffi, $admissions, &$isLetIn): void {
            if (!$isLetIn) {
                $ffi->sluicegate_pass_settle($admissions[0]->pass, $ffi->SLUICEGATE_UNSERVED, null);
                foreach ([0, 1] as $index) {
                    $ffi->sluicegate_text_free($admissions[$index]->headers);
                    $ffi->sluicegate_text_free($admissions[$index]->body);
                    $ffi->sluicegate_text_free($admissions[$index]->applied);
                    $ffi->sluicegate_text_free($admissions[$index]->shadows);
                }
            }
            $ffi->sluicegate_pass_release($admissions[0]->pass, null);
        });
        Call::run('sluicegate_gate_admit', $gate->id, $info->requests, $admissions);
        if ($raw->shadows !== 0) {
            $this->addShadows(Call::read($raw->shadows));
        }
        if ($raw->delay > 0) {
            Call::finish('sluicegate_pass_step', $raw->pass, FFI::addr($later));
        }
        $applied = $raw->applied === 0 ? $state->applied : Call::read($raw->applied);
        if ($later->status !== 0) {
            $ffi->sluicegate_text_free($raw->headers);
            $raw = $later;
        }

        $limiters = $info->limiters();
        $decider = $raw->has_decision ? $limiters[$decision->index] : null;
        $this->decision = $decider === null ? null : new Decision($decision, $decider->handle(), $decider->name);
        $this->headers = $raw->headers === 0 ? [] : HeaderLines::parse(Call::read($raw->headers));
        $this->refusal = $raw->status === 0 ? null : new Refusal(
            $raw->status,
            $ffi->sluicegate_reason_name($raw->reason),
            Call::read($raw->body),
            $this->decision,
        );
        $this->holdsSlots = $raw->pass !== 0
            && array_filter($limiters, static fn (object $it): bool => $it instanceof InFlightLimiter) !== [];
        if ($this->refusal === null) {
            $state->applied = $applied;
        }
        $isLetIn = true;
    }

    /**
     * Gives what the rest of the application answers. An exception is a 500, and the end of the request.
     *
     * @template T
     * @param \Closure(): T $application
     * @return T
     */
    public function serve(\Closure $application): mixed
    {
        try {
            return $application();
        } catch (\Throwable $exception) {
            $this->settle(500);
            $this->release();
            throw $exception;
        }
    }

    /**
     * Refunds the request if its response doesn't count. Only the first call does anything.
     *
     * @param array{mixed, mixed}|null $exchange The request and the response, for `count`; null after an exception.
     */
    public function settle(int $status, ?array $exchange = null): void
    {
        if ($this->admissions[0]->pass === 0 || $this->isSettled) {
            return;
        }
        $this->isSettled = true;
        $marked = $this->state->markedStatus();
        if ($marked === null && $this->counts !== null && $exchange !== null) {
            $counts = Argument::flag('what count gives', ($this->counts)(...$exchange));
            $status = $counts ? RequestState::FAILED : RequestState::SUCCEEDED;
        }
        // To the library, the lowest numbers are not statuses: 0 is a request that was never served.
        Call::run('sluicegate_pass_settle', $this->admissions[0]->pass, $marked ?? max($status, 100));
    }

    /** Frees the slots. A request that was never settled counts. */
    public function release(): void
    {
        $this->owner->close();
    }

    /** Releases it after the script's last output, however that ends. Not for a worker that outlives requests. */
    public function keepToScriptEnd(): void
    {
        self::$kept[] = $this;
    }

    private function addShadows(string $json): void
    {
        /** @var list<array{limiter: string, reason: string}> $results */
        $results = json_decode($json, true, flags: JSON_THROW_ON_ERROR);
        foreach ($results as $result) {
            $this->state->addShadow(new ShadowResult($result['limiter'], $result['reason']));
        }
    }
}
