from django.urls import path
from orders import views

urlpatterns = [
    path("orders/<int:count>/", views.order, name="order"),
    path("receipt/", views.receipt),
]
