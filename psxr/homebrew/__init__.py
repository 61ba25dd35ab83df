"""For those who ship on the real console: budgets, TIM files and GPU dumps."""
