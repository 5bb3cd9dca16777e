namespace Sluicegate;

/// <summary>What a limiter in shadow mode would have done with a request.</summary>
/// <param name="Limiter">The shadow limiter's name.</param>
/// <param name="Reason">The reason that it would have given; <see cref="Reason.Ok"/> if it would have allowed the request.</param>
public readonly record struct ShadowResult(string Limiter, Reason Reason);
