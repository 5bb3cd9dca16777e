using Microsoft.AspNetCore.Mvc;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

[Route("orders")]
[RateLimiting(1)]
public sealed class OrdersController : ControllerBase
{
    [HttpGet("{id}")]
    [HttpHead("{id}")]
    [HttpGet("/purchases/{id}")]
    public string Read(string id) => id;

    [HttpPost("{id}")]
    public string Write(string id) => id;

    [HttpGet("search")]
    [RateLimiting("2/s; 3/day", Message = "请求过于频繁！")]
    public string Search() => "found";

    [HttpGet("count")]
    [RateLimiting(Exempt = true)]
    public int Count() => 0;
}

[RateLimiting(Exempt = true)]
public abstract class ExemptController : ControllerBase;

[RateLimiting(1)]
public sealed class HomeController : ExemptController
{
    public string Index() => "index";

    [HttpGet]
    public string Edit() => "form";

    [HttpPost]
    public string Edit(string? id) => $"saved {id}";
}

public sealed class PlainController : ControllerBase
{
    public string One() => "one";

    public string Two() => "two";
}
