using Microsoft.AspNetCore.Mvc;
using Sluicegate.AspNetCore;

namespace Weather;

public sealed record Forecast(DateOnly Date, int TemperatureC);

[ApiController]
[Route("[controller]")]
[RateLimiting("10/s; 1000/day")]
public sealed class WeatherForecastController : ControllerBase
{
    [HttpGet]
    [RateLimiting(3, Message = "请求过于频繁！")]
    public IEnumerable<Forecast> Week() => Enumerable.Range(0, 7).Select(DaysAhead);

    [HttpGet("today")]
    public Forecast Today() => DaysAhead(0);

    private static Forecast DaysAhead(int days) => new(DateOnly.FromDateTime(DateTime.Today).AddDays(days), Random.Shared.Next(-5, 35));
}
